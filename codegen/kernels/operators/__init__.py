"""Turns each ATen call into layers. Importing a module here registers its operators."""
