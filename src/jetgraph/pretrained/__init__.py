"""`features="dinov2"`: a pretrained network beside the jets. Importing this loads neither PyTorch nor any weights."""
