"""Small parts that know nothing of jobs: errors, durations, masking, and reading YAML, JSON and .env files."""
