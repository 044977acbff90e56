"""Writes this folder's files with PyTorch, which the tests need not have."""

from pathlib import Path

import torch

HERE = Path(__file__).parent
x = torch.arange(6.0).reshape(2, 3) / 4
layer = torch.nn.Linear(3, 2)
layer.load_state_dict({"weight": x, "bias": x[:, 1]})

torch.save(x.T[1:], HERE / "view.pt")
torch.save({"model": layer.state_dict(), "half": x.bfloat16(), "both": [x > 0, 1j * x], "step": 7}, HERE / "state.pt")
torch.save(layer, HERE / "module.pt")
torch.save({"eight": x.to(torch.float8_e4m3fn), "sparse": x.to_sparse(), "conj": (1j * x).conj()}, HERE / "rare.pt")
torch.save(x, HERE / "legacy.pt", _use_new_zipfile_serialization=False)
