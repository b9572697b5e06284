"""Finding plug-ins, knowing their source, and explaining their failures."""
