"""The documentation: generated blocks in Markdown files, and the site that Doxygen makes of those files."""
