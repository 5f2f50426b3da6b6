"""One reader for each document format. They run in the child process of `converter`."""
