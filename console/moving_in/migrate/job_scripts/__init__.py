"""Scripts that a migration copies into a profile. They use only the standard library, as they run in any Python."""
