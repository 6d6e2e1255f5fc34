"""The settings of the docs site, which `sphinx-build -W docs out/site` builds."""

project = "clusterrates"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
# So that a link to a heading works here as it does in the repository.
myst_heading_anchors = 4
# The tests run the tutorials.
nb_execution_mode = "off"
# Docstrings put names in single backticks, as Markdown does.
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
