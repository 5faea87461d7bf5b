"""The plain way to do what unida does: stock timm, default layout, a DataLoader that decodes at every step."""

import time

import timm
import torch
from PIL import Image
from torch import nn
from torch.nn.functional import cross_entropy, normalize
from torch.utils.data import DataLoader, RandomSampler
from torchvision import transforms

DINO, RESNET = "vit_base_patch14_dinov2.lvd142m", "resnet50.tv_in1k"
TENSOR = [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
CROPPED = transforms.Compose([transforms.Resize((256, 256)), transforms.RandomCrop(224), *TENSOR])


class Files(torch.utils.data.Dataset):
    def __init__(self, files, view):
        self.files, self.view = files, view

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.view(Image.open(self.files[index]).convert("RGB")), index


def batches(files, size, device, view=CROPPED):
    """For a GPU, four processes decode them."""
    order, gpu = RandomSampler(files, num_samples=10**7), device == "cuda"
    for batch in DataLoader(Files(files, view), size, sampler=order, num_workers=4 * gpu, pin_memory=gpu):
        yield [each.to(device) for each in batch]


def seconds_a_step(step, parameters, steps, device):
    """In float32 on a CPU, and under autocast on a GPU. Labels are made up: they do not change the arithmetic."""
    optimiser = torch.optim.SGD(parameters, 1e-4, momentum=0.9, nesterov=True, weight_decay=5e-4)
    for count in (max(1, steps // 4), steps):  # the first to warm up
        started = time.perf_counter()
        for _ in range(count):
            optimiser.zero_grad()
            with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                loss = step()
            loss.backward()
            optimiser.step()
        loss.item()  # waits for the device
    return (time.perf_counter() - started) / steps


def resnet(device):
    return timm.create_model(RESNET, pretrained=True, num_classes=0).to(device)


def dino(device):
    return timm.create_model(DINO, pretrained=True, num_classes=0, img_size=224).eval().to(device)


def load_backbone(device):
    dino(device)


def embed(files, device, bfloat16=True):
    """Only the embedding."""
    network, view = dino(device), transforms.Compose([transforms.Resize((224, 224)), *TENSOR])
    with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=bfloat16):
        for pixels, _ in DataLoader(Files(files, view), 32, num_workers=4 * (device == "cuda")):
            network(pixels.to(device)).cpu()


def entropy(logits):
    probabilities = logits.softmax(1)
    return -(probabilities * (probabilities + 1e-5).log()).sum(1)


def dance_step(source, target, classes, steps, device):
    network, head = resnet(device), nn.Linear(2048, classes, bias=False, device=device)
    memory = torch.zeros(len(target), 2048, device=device)
    sources, targets = batches(source, 36, device), batches(target, 36, device)

    def step():
        (labelled, numbers), (unlabelled, positions) = next(sources), next(targets)
        loss = cross_entropy(head(normalize(network(labelled))) / 0.05, numbers % classes)
        features = normalize(network(unlabelled))
        logits = head(features) / 0.05
        row = torch.cat([logits, features @ memory.clone().T / 0.05, features @ features.T / 0.05], 1)
        memory[positions] = features.detach()
        memory.copy_(normalize(memory))
        return loss + 0.05 * (entropy(row).mean() - (entropy(logits) - 1.15).abs().clamp(min=0.5).mean())

    return seconds_a_step(step, [*network.parameters(), *head.parameters()], steps, device)


def block(inputs):
    return nn.Sequential(nn.Linear(inputs, 256), nn.BatchNorm1d(256), nn.LeakyReLU(0.2))


def rotation_heads(classes):
    return nn.ModuleList(nn.Sequential(block(4096), nn.Linear(256, 4)) for _ in range(classes))


def ros_step(source, target, classes, steps, device):
    """Stage I with the release's five passes. Only the last stage of the ResNet has gradients."""
    network = resnet(device).requires_grad_(False)
    classifier = nn.Sequential(block(2048), nn.Linear(256, classes + 1))
    rotation = rotation_heads(classes)
    pulled = nn.ModuleList(block(4096) for _ in range(classes))
    centres = nn.Embedding(4 * classes, 256 * classes)
    sources = batches(source, 32, device, lambda image: torch.stack([CROPPED(image), CROPPED(image).rot90(1, (1, 2))]))
    targets = batches(target, 32, device)

    def step():
        (views, numbers), (unlabelled, _) = next(sources), next(targets)
        anchor, rotated = views.unbind(1)
        loss = cross_entropy(classifier(network(anchor)), numbers % classes)
        classifier(network(unlabelled))
        pairs, labels = torch.cat([network(rotated), network(anchor)], 1), numbers % (4 * classes)
        network(unlabelled)
        loss += 3 * cross_entropy(torch.cat([head(pairs) for head in rotation], 1), labels)
        return loss + 0.1 * (torch.cat([head(pairs) for head in pulled], 1) - centres(labels)).square().sum(1).mean()

    trained = nn.ModuleList([network.layer4.requires_grad_(), classifier, rotation, pulled, centres]).to(device)
    return seconds_a_step(step, trained.parameters(), steps, device)


@torch.no_grad()
def ros_scoring(target, classes, device):
    """Five passes an image, one image at a time."""
    network, rotation = resnet(device).eval(), rotation_heads(classes).to(device).eval()
    started = time.perf_counter()
    for pixels, _ in DataLoader(Files(target, CROPPED)):
        anchor = network(pixels := pixels.to(device))
        for turns in range(4):
            pair = torch.cat([anchor, network(pixels.rot90(turns, (2, 3)))], 1)
            entropy(torch.cat([head(pair) for head in rotation], 1)).item()
    return time.perf_counter() - started


def decode(files):
    started = time.perf_counter()
    for file in files:
        Image.open(file).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
    return time.perf_counter() - started
