"""The commands of Grunt, which is the shell around Pig Latin."""
