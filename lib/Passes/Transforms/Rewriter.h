#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// Edits one ONNX graph.
///
/// While it does, an Identity node that no pass sees carries each output's name and type, so that
/// any other value may be replaced. A node is erased as soon as its last use goes, which keeps use
/// counts true.
class Rewriter : public OnnxBuilder {
public:
  Rewriter(Graph &graph, Problems &problems) : OnnxBuilder(graph), problems(problems) {}

  /// The version of the default domain.
  int64_t version() const;

  /// Visits the nodes in order, with new ones going before the visited one. A failure becomes a
  /// problem of that node. \p visit may erase only that node and earlier ones.
  void forEachNode(function_ref<void(Node &)> visit);
  /// Has forEachNode() also visit the nodes that the present visit makes.
  void visitNewNodes() { revisits = true; }

  /// Replaces the results of \p node and erases it. Does nothing after a failure.
  void replace(Node &node, ArrayRef<Value *> values);
  void setOperand(Node &node, size_t position, Value *value);
  /// Gives the result \p value another type. Its users get what \p restore makes of it.
  Value *retypeResult(Value *value, Type type, function_ref<Value *(Value *)> restore);
  /// Erases the node that defines \p value if nothing needs it, and so on upwards.
  void eraseIfDead(Value *value);
  /// \p node again, on other operands.
  Values clone(const Node &node, ArrayRef<Value *> operands);

  /// Unlike OnnxBuilder::reduce(), right at any operator set. It keeps the reduced axes.
  Value *reduceAtVersion(StringRef name, Value *value, ArrayRef<int64_t> axes);
  /// The elements of the vector \p values at \p positions.
  Value *pick(Value *values, ArrayRef<int64_t> positions);

private:
  Problems &problems;
  bool revisits = false;
};

/// Runs \p rewrite on each entry graph and then on the bodies within. Functions are left alone.
Problems rewriteGraphs(Model &model, function_ref<void(Rewriter &)> rewrite);
/// The same for a rewrite that looks at one node at a time.
Problems rewriteNodes(Model &model, function_ref<void(Rewriter &, Node &)> rewrite);

/// Whether \p node is one that carries an output during a rewrite.
bool isOutputPort(const Node &node);
/// Forgets the declared type and the contents of \p value.
void resetType(Value &value, Type type);
/// Gives the names of \p from and its node to \p to and its node, where those have none.
void inheritNames(Value &to, const Value &from);
/// Removes the bodies that no node runs any more.
void dropOrphanedBodies(Model &model);

/// The version of ONNX's default domain that the model imports, if it does.
std::optional<int64_t> importedOpset(const Model &model);

} // namespace mg
