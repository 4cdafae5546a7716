interface Node<Value> {
  children?: Map<string, Node<Value>>;
  values?: Set<Value>;
}

function collect<Value>(node: Node<Value> | undefined, found: Value[]): void {
  if (node?.values) for (const value of node.values) found.push(value);
}

/** Values by topic or by filter. A look-up visits only the branches that match it. */
export class Trie<Value> {
  private readonly root: Node<Value> = {};

  get isEmpty(): boolean {
    return !this.root.children?.size;
  }

  add(path: string, value: Value): void {
    let node = this.root;
    for (const level of path.split('/')) {
      node.children ??= new Map();
      const child = node.children.get(level) ?? {};
      node.children.set(level, child);
      node = child;
    }
    node.values ??= new Set();
    node.values.add(value);
  }

  delete(path: string, value: Value): void {
    const levels = path.split('/');
    const prune = (node: Node<Value> | undefined, depth: number): boolean => {
      if (!node) return false;
      if (depth === levels.length) node.values?.delete(value);
      else if (prune(node.children?.get(levels[depth]), depth + 1)) node.children?.delete(levels[depth]);
      return !node.values?.size && !node.children?.size;
    };
    prune(this.root, 0);
  }

  /** In a trie of filters: the values of those that match a topic. */
  matching(topic: string): Value[] {
    const levels = topic.split('/');
    const found: Value[] = [];
    const visit = (node: Node<Value> | undefined, depth: number): void => {
      if (depth === levels.length) collect(node, found);
      if (!node?.children) return;
      const takesWildcards = depth > 0 || topic[0] !== '$';
      if (takesWildcards) collect(node.children.get('#'), found);
      if (depth === levels.length) return;
      visit(node.children.get(levels[depth]), depth + 1);
      if (takesWildcards) visit(node.children.get('+'), depth + 1);
    };
    visit(this.root, 0);
    return found;
  }

  /** In a trie of topics: the values of those that a filter matches. */
  matchedBy(filter: string): Value[] {
    const levels = filter.split('/');
    const found: Value[] = [];
    const visit = (node: Node<Value> | undefined, depth: number, isTop = false): void => {
      const level = levels[depth];
      if (level === undefined || level === '#') collect(node, found);
      if (level === undefined || !node?.children) return;
      if (level !== '+' && level !== '#') visit(node.children.get(level), depth + 1);
      else {
        for (const [name, child] of node.children) {
          if (!isTop || name[0] !== '$') visit(child, level === '#' ? depth : depth + 1);
        }
      }
    };
    visit(this.root, 0, true);
    return found;
  }
}
