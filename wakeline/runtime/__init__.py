"""What running services share: Celery, heartbeats, snapshots, and the ties to other machines."""
