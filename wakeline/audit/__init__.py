"""The auditor: pure functions from stored facts and the time to findings.

It asks whether each job has done what its definition says, so it also notices causes that nobody foresaw.
`operations/audit.py` gathers the facts, and the bridge's `auditing.py` tells the owner.
"""
