"""From files to the model. Nothing here knows C++."""
