"""The home and its profiles: where each file is, and the settings in config.yaml."""
