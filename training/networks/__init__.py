"""The built-in torch networks, and the wrapper that lets a user's module be trained like them."""
