"""One module for each library, with the same class:

Contender(case, weights, images, labels)
    .train(batches)           takes a step for each row of sample numbers, and gives the mean loss
    .scorer(images, labels)   a function that gives the present loss and accuracy on those, or on the training data
    .use_threads(count)       only where the number of threads can be changed while running
"""
