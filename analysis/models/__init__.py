"""Models of QoE as a function of QoS and interest: section 4 of the paper."""
