# The operators of a small convolutional network. A bare name takes all its overloads.
- aten::conv2d
- aten::relu
- aten::max_pool2d
- aten::flatten.using_ints
- aten::linear
- aten::add.Tensor
- aten::softmax.int
