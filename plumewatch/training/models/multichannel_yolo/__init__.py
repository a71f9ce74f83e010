"""Paper A: multichannel YOLO, with its sampler and its augmentation."""
