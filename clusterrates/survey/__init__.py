"""A Survey: candidates with their reliability and a source of completeness, alone or joined with others."""
