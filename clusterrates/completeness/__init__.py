"""What a survey could have found: completeness from a ready grid or from injections, on the grid of a fit."""
