"""From named texts to files on disk. Nothing here knows operators."""
