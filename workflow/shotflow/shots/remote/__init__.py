"""Raw files on HTTP and S3 servers."""
