"""One file a raw format. Each defines `READER`, a subclass of `Reader`."""
