"""What is measured on a sample: section 3 of the paper, and what it lacks."""
