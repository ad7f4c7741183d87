"""Finding past work by its words and its meaning."""
