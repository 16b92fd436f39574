"""Trains a small network with tinygrad."""

import numpy as np
from tinygrad import Context, Tensor, TinyJit, nn

layers = [nn.Linear(192, 96), Tensor.tanh, nn.Linear(96, 4)]
optimizer = nn.optim.Adam(nn.state.get_parameters(layers))
random = np.random.default_rng(1)


@TinyJit
def learn(inputs, targets):
    optimizer.zero_grad()
    loss = (inputs.sequential(layers) - targets).square().mean().backward()
    optimizer.step()
    return loss.realize()


with Context(TRAINING=1):
    for _ in range(80):
        batch = random.random((256, 192), dtype=np.float32)
        loss = learn(Tensor(batch).realize(), Tensor(batch[:, :4].copy()).realize()).item()
print(loss)
