"""One folder for each runtime. A target decides what the files hold; templates lay them out."""
