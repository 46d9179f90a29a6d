"""A head on a pretrained backbone, as a PyTorch expert would write it: peer_photos.py FOLDER BACKBONE PRECISION

FOLDER has train/ and test/, each with a folder for each class. Like glassnet, it stretches the photos to 224 pixels,
standardises the features, chooses the weight decay by five-fold cross-validation, and saves the whole model.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, BATCH, FOLDS = 224, 16, 5
DECAYS = 0.01, 0.1, 1.0


def decoded(path):
    photo = Image.open(path)
    photo.draft("RGB", (SIDE, SIDE))
    return np.asarray(photo.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def main(folder, name, precision):
    files = {split: sorted(Path(folder, split).glob("*/*")) for split in ("train", "test")}
    pool = ThreadPoolExecutor(2)
    photos = {split: pool.map(decoded, paths) for split, paths in files.items()}  # While PyTorch is being imported.

    import torch
    from transformers import AutoModel

    dtype = getattr(torch, precision)
    backbone = AutoModel.from_pretrained(name, dtype=dtype, local_files_only=True).eval()
    is_resnet = backbone.config.model_type == "resnet"
    if is_resnet:
        for block in backbone.modules():
            if hasattr(block, "normalization"):
                block.convolution = torch.nn.utils.fuse_conv_bn_eval(block.convolution, block.normalization)
                block.normalization = torch.nn.Identity()
    backbone.to(memory_format=torch.channels_last)
    mean, deviation = 255 * torch.tensor([0.485, 0.456, 0.406]), 255 * torch.tensor([0.229, 0.224, 0.225])

    def features(batch):
        with torch.inference_mode():
            found = backbone(((batch - mean) / deviation).to(dtype).permute(0, 3, 1, 2)).last_hidden_state.float()
        if is_resnet:
            return found.mean((2, 3))
        return torch.cat([found[:, 0], found[:, 1:].mean(1), found[:, 1:].amax(1), found[:, 1:].amin(1)], 1)

    def fitted(X, y, decay):
        head = torch.nn.Linear(X.shape[1], len(classes))
        optimizer = torch.optim.LBFGS(head.parameters(), max_iter=30, line_search_fn="strong_wolfe")

        def loss():
            optimizer.zero_grad()
            total = cross_entropy(head(X), y) + decay / 2 * head.weight.square().sum()
            total.backward()
            return total

        optimizer.step(loss)
        return head.requires_grad_(False)

    classes, cross_entropy = sorted({path.parent.name for path in files["train"]}), torch.nn.functional.cross_entropy
    X, test_X = (torch.cat([*map(features, torch.tensor(np.stack([*each])).split(BATCH))]) for each in photos.values())
    y, test_y = (torch.tensor([classes.index(path.parent.name) for path in paths]) for paths in files.values())
    centre, scale = X.mean(0), X.std(0) + 1e-6
    X, test_X = (X - centre) / scale, (test_X - centre) / scale
    held = [torch.arange(len(y)) % FOLDS == fold for fold in range(FOLDS)]
    best = min(DECAYS, key=lambda d: sum(cross_entropy(fitted(X[~h], y[~h], d)(X[h]), y[h]) for h in held))
    head = fitted(X, y, best)
    torch.save([backbone.state_dict(), centre, scale, head.state_dict()], "model.pt")
    print(f"Test accuracy: {(head(test_X).argmax(1) == test_y).float().mean():.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
