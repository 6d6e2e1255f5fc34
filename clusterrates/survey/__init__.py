"""A Survey: candidates with their reliability, and completeness on named axes."""
