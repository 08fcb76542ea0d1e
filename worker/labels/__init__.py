"""The jobs that containers' labels define. `entries.py` reads the labels, and `job_sync.py` stores their jobs."""
