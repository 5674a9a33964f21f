"""The games as other frameworks want them."""
