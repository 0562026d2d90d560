"""Tables of text, as people save them."""
