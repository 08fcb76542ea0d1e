"""How a worker takes messages from Celery's queues, and shares its threads between them."""
