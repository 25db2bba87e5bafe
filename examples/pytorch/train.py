"""Trains a small transformer to sort digits. It is ordinary PyTorch, and knows nothing of Durans:

    durans run -- python train.py
"""

import argparse

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

DIGITS, LENGTH, WIDTH, BATCH = 10, 16, 128, 64


class Sorter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.digits = nn.Embedding(DIGITS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True), 2)
        self.head = nn.Linear(WIDTH, DIGITS)

    def forward(self, digits: Tensor) -> Tensor:
        return self.head(self.encoder(self.digits(digits) + self.places))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small transformer to sort digits.")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--save", metavar="FILE", help="where to write the trained weights")
    options = parser.parse_args()
    device = torch.device(options.device)

    torch.manual_seed(1)
    digits = torch.randint(DIGITS, (options.steps * BATCH, LENGTH))
    loader = DataLoader(TensorDataset(digits, digits.sort().values), BATCH, num_workers=2, pin_memory=device.type == "cuda")
    model = Sorter().to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)

    for step, (inputs, targets) in enumerate(loader, start=1):
        inputs, targets = inputs.to(device, non_blocking=True), targets.to(device, non_blocking=True)
        with torch.autocast(device.type, torch.bfloat16):
            loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        if step % 50 == 0 or step == options.steps:
            print(f"step {step}: loss {loss.item():.6f}", flush=True)

    if options.save:
        torch.save(model.state_dict(), options.save)


if __name__ == "__main__":
    main()
