"""One file for each platform, or a folder if it also receives. Its name is the one that targets use."""
