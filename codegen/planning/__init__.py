"""From options to a plan: a decision for each operator, and the files that follow."""
