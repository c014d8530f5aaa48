// One side of a script's resting orders, in order of service: best price, then oldest.

// OrderTree is a treap in which each node counts its subtree. To find, add or remove the kth order thus takes log time,
// however many rest far from the market. Both sides share a row's nodes, and node 0 is the empty tree.
struct OrderTree {
  OrderNode* nodes;
  int side;

  FXT_FN OrderTree(const Context& c, int side) : nodes(c.job.orderNodes + c.index * c.job.nodeCount), side(side) {}

  static FXT_FN bool isAbove(int a, int b) { return mix(a) > mix(b); }
  FXT_FN int leftSize(int node) const { return nodes[nodes[node].left].size; }

  // descend returns the link that leads on to the kth order, and makes k count from there.
  FXT_FN int* descend(int node, int& k) const {
    if (k <= leftSize(node)) return &nodes[node].left;
    k -= leftSize(node) + 1;
    return &nodes[node].right;
  }

  FXT_FN int kth(int node, int k) const {
    while (k != leftSize(node)) node = *descend(node, k);
    return node;
  }

  // rank counts the orders that are served before one.
  FXT_FN int rank(int node, const OrderNode& of) const {
    int k = 0;
    while (node != 0) {
      const OrderNode& n = nodes[node];
      const i32 price = n.order.price;
      const bool isBefore =
          price == of.order.price ? n.request < of.request : atLeastAsGood(side, price, of.order.price);
      if (isBefore) k += leftSize(node) + 1;
      node = isBefore ? n.right : n.left;
    }
    return k;
  }

  // insert returns the new root.
  FXT_FN int insert(int root, int added) const {
    int k = rank(root, nodes[added]), *link = &root;
    for (; *link != 0 && isAbove(*link, added); link = descend(*link, k)) ++nodes[*link].size;
    int node = *link, *left = &nodes[added].left, *right = &nodes[added].right;
    *link = added, nodes[added].size = nodes[node].size + 1;
    // The first k orders of the subtree that it displaces go to its left, and the rest to its right.
    for (; node != 0; node = *link) {
      const bool isBefore = leftSize(node) < k;
      nodes[node].size = isBefore ? k : nodes[node].size - k;
      int*& half = isBefore ? left : right;
      *half = node, half = link = descend(node, k);
    }
    *left = *right = 0;
    return root;
  }

  // remove returns the new root.
  FXT_FN int remove(int root, int k) const {
    int* link = &root;
    for (; k != leftSize(*link); link = descend(*link, k)) --nodes[*link].size;
    int left = nodes[*link].left, right = nodes[*link].right;
    while (left != 0 && right != 0) {
      const bool takesLeft = isAbove(left, right);
      OrderNode& n = nodes[*link = takesLeft ? left : right];
      n.size = nodes[left].size + nodes[right].size;
      link = takesLeft ? &n.right : &n.left;
      (takesLeft ? left : right) = *link;
    }
    *link = left | right;
    return root;
  }
};
