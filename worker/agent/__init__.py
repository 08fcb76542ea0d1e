"""Runs the jobs that use a model: prompt jobs, wakes and chat turns. Start at prompts.py.

The large libraries are imported only when a worker runs its first such job.
"""
