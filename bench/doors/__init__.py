"""Times each door and feature beside the same job without Remit."""
