"""Shows a plan. It decides nothing, so it cannot disagree with a generation."""
