"""Regions of binary images: erosion and dilation, connected components, and nearest points."""
