"""Scenes as pixels: any window at any size, as 8-bit RGB. No reader of labels decodes them."""
