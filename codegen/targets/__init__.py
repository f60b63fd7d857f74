"""One folder for each target. A target decides what the files hold; templates lay them out."""
