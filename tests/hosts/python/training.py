"""A PyTorch script on the CPU. It prints the line and size of what holds the most at its peak."""

import sys

import torch


def attention(queries, keys):
    scores = queries @ keys.transpose(1, 2)
    print(sys._getframe().f_lineno - 1, scores.nelement() * scores.element_size())
    return scores.detach().amax(dim=2, keepdim=True)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(64, 64)

    def forward(self, batch):
        projected = self.project(batch)
        return projected * attention(projected, batch)


model = Model()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(3):
    optimizer.zero_grad()
    model(torch.randn(16, 2048, 64)).mean().backward()
    optimizer.step()
