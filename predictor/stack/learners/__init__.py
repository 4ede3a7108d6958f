"""What weighs the evidence: mixture density networks and boosted trees."""
