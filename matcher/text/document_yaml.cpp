#include "matcher/text/document_tree.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace allot {
namespace {

using Kind = Document::Kind;

/// yaml-cpp queues hundreds of bytes for each token until it knows that they are not a key, and
/// reports nothing meanwhile. Handing it the text in pieces is the only way to stop it in time.
class MeteredText : public std::streambuf {
public:
    explicit MeteredText(std::string text) : text_(std::move(text)) {
        setg(text_.data(), text_.data(), text_.data());
    }

    struct Overrun {};

    void note_progress() { unreported_ = 0; }

private:
    int_type underflow() override {
        const std::size_t piece = std::min<std::size_t>(4096, text_.size() - (egptr() - eback()));
        if (piece == 0)
            return traits_type::eof();
        if (unreported_ > limits::yaml_lookahead_bytes)
            throw Overrun{};
        unreported_ += piece;
        setg(eback(), gptr(), egptr() + piece);
        return traits_type::to_int_type(*gptr());
    }

    std::string text_;
    std::size_t unreported_ = 0;
};

class Builder : public YAML::EventHandler {
public:
    Builder(Document::Tree& tree, MeteredText& text) : tree_(tree), text_(text) {}

    std::uint32_t line() const { return line_; }

    void OnDocumentStart(const YAML::Mark& mark) override { reach(mark); }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        reach(mark);
        const bool is_stray_separator = open_.empty() && !tree_.nodes.empty();
        if (!is_stray_separator)
            add(Kind::null, {}, anchor);
    }

    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& text) override {
        reach(mark);
        if (!is_utf8(text))
            tree_.refuse(line_, "this text is not UTF-8; save the file as UTF-8");
        if (awaits_key())
            open_.back().key = Key{tree_.keep(text), line_};
        else
            add(Kind::scalar, tree_.keep(text), anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        reach(mark);
        const auto target = anchors_.find(anchor);
        if (target == anchors_.end())
            tree_.refuse(line_, "an alias must stand for a value, not for a key");
        if (tree_.nodes[target->second].extent == Document::Tree::unfinished)
            tree_.refuse(line_, "an alias may not stand inside its own anchor");
        if (awaits_merge()) {
            open_.back().merged.push_back(target->second);
            if (!in_merge_list_)
                open_.back().key.reset();
        } else {
            copy(target->second, take_key());
        }
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        reach(mark);
        if (awaits_merge() && !in_merge_list_)
            in_merge_list_ = true;
        else
            open(Kind::list, anchor);
    }

    void OnSequenceEnd() override {
        if (std::exchange(in_merge_list_, false))
            open_.back().key.reset();
        else
            close();
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        reach(mark);
        open(Kind::map, anchor);
    }

    void OnMapEnd() override {
        if (!open_.back().merged.empty())
            merge(open_.back());
        close();
    }

private:
    struct Key {
        std::string_view text;
        std::uint32_t line;
    };

    struct OpenNode {
        std::size_t index;
        std::optional<Key> key;          ///< read, and waiting for its value
        std::vector<std::size_t> merged; ///< what "<<" names
    };

    void reach(const YAML::Mark& mark) {
        line_ = mark.line + 1;
        text_.note_progress();
    }

    bool awaits_key() const {
        return !open_.empty() && tree_.nodes[open_.back().index].kind == Kind::map &&
               !open_.back().key;
    }

    bool awaits_merge() const {
        return !open_.empty() && open_.back().key.value_or(Key{}).text == "<<";
    }

    /// The key of the value that comes next; in a list, none.
    Key take_key() {
        const Key none{{}, line_};
        if (awaits_key())
            tree_.refuse(line_, "expected a key, which must be plain text");
        if (awaits_merge())
            tree_.refuse(line_, "'<<' takes an alias or a list of aliases");
        if (open_.empty() && !tree_.nodes.empty())
            tree_.refuse(line_, "more text follows the end of the document");
        return open_.empty() ? none : std::exchange(open_.back().key, std::nullopt).value_or(none);
    }

    std::size_t add(Kind kind, std::string_view text, YAML::anchor_t anchor) {
        const Key key = take_key();
        const std::size_t index = tree_.add(kind, key.text, text, key.line);
        if (anchor != YAML::NullAnchor)
            anchors_[anchor] = index;
        return index;
    }

    void open(Kind kind, YAML::anchor_t anchor) {
        if (open_.size() >= limits::nesting)
            tree_.refuse_nesting(line_);
        open_.push_back({add(kind, {}, anchor)});
    }

    void close() {
        tree_.finish(open_.back().index);
        open_.pop_back();
    }

    void charge_alias(std::size_t bytes) {
        aliased_bytes_ += bytes;
        if (++aliased_values_ > limits::aliased_values || aliased_bytes_ > limits::expanded_bytes)
            tree_.refuse(line_, fmt::format("aliases are past the limit of {} values or {} bytes",
                                            limits::aliased_values, limits::expanded_bytes));
    }

    void copy(std::size_t source, Key key) {
        const Document::Node node = tree_.nodes[source];
        charge_alias(key.text.size() + node.text.size());
        const std::size_t index = tree_.add(node.kind, key.text, node.text, key.line);
        if (node.kind != Kind::list && node.kind != Kind::map)
            return;
        if (open_.size() + ++copy_depth_ > limits::nesting)
            tree_.refuse_nesting(line_);
        for_each_child(source, source + node.extent, [&](std::size_t child) {
            copy(child, {tree_.nodes[child].key, tree_.nodes[child].line});
        });
        --copy_depth_;
        tree_.finish(index);
    }

    /// A mapping's own members win over merged ones, and earlier merged ones over later.
    void merge(const OpenNode& map) {
        std::unordered_set<std::string_view> keys;
        for_each_child(map.index, tree_.nodes.size(),
                       [&](std::size_t child) { keys.insert(tree_.nodes[child].key); });
        for (const std::size_t source : map.merged) {
            if (tree_.nodes[source].kind != Kind::map)
                tree_.refuse(line_, "'<<' can merge only mappings");
            for_each_child(source, source + tree_.nodes[source].extent, [&](std::size_t child) {
                const Key key{tree_.nodes[child].key, tree_.nodes[child].line};
                if (keys.insert(key.text).second)
                    copy(child, key);
                else
                    charge_alias(key.text.size());
            });
        }
    }

    template <typename Visit>
    void for_each_child(std::size_t parent, std::size_t end, Visit visit) const {
        for (std::size_t child = parent + 1; child < end; child += tree_.nodes[child].extent)
            visit(child);
    }

    Document::Tree& tree_;
    MeteredText& text_;
    std::vector<OpenNode> open_;
    std::unordered_map<YAML::anchor_t, std::size_t> anchors_;
    std::uint32_t line_ = 1;
    bool in_merge_list_ = false;
    std::size_t copy_depth_ = 0;
    std::size_t aliased_values_ = 0;
    std::size_t aliased_bytes_ = 0;
};

/// yaml-cpp knows no lone CR, trips over tabs on blank lines, and guesses encodings from NULs.
std::string with_plain_lines(const Document::Tree& tree, std::string_view text) {
    std::string plain;
    plain.reserve(text.size() + 1);
    for (std::uint32_t number = 1; !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        if (line.find('\0') != std::string_view::npos)
            tree.refuse(number, "this is not UTF-8 text: it has a NUL byte, as UTF-16 does");
        if (!trim(line).empty())
            plain += line;
        plain += '\n';
    }
    return plain;
}

/// Slips that are hard to see, and that the parser's own message does not name.
std::string_view hint_for(std::string_view line) {
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
        return "; YAML must be indented with spaces, not tabs";
    if (line.find("\u00a0") != std::string_view::npos)
        return "; a no-break space stands where a plain one should";
    if (trim(line).starts_with("//") || trim(line).starts_with("/*"))
        return "; comments start with #";
    return "";
}

/// The parser often notices a slip only on the line after it.
std::string describe(const YAML::Exception& error, std::string_view text) {
    std::string_view previous;
    std::string_view line;
    for (int number = 0; number <= error.mark.line; ++number)
        previous = std::exchange(line, take_line(text));
    const std::string_view rest =
        trim(line.substr(std::min<std::size_t>(error.mark.column, line.size())));
    return fmt::format("bad syntax at column {}{}: {}{}", error.mark.column + 1,
                       rest.empty() ? "" : ", before " + quote(rest), printable(error.msg),
                       hint_for(hint_for(line).empty() ? previous : line));
}

} // namespace

void fill_from_yaml(Document::Tree& tree, std::string_view text) {
    if (text.size() > limits::yaml_bytes)
        tree.refuse(0, fmt::format("YAML is past the limit of {} bytes", limits::yaml_bytes));
    MeteredText metered(with_plain_lines(tree, text));
    std::istream stream(&metered);
    Builder builder(tree, metered);
    try {
        // At a token that it cannot place, yaml-cpp reports empty documents without end.
        constexpr int most_documents = 3;
        YAML::Parser parser(stream);
        for (int documents = 1; parser.HandleNextDocument(builder); ++documents)
            if (documents == most_documents)
                tree.refuse(builder.line(), "more text follows the end of the document");
    } catch (const YAML::Exception& error) {
        tree.refuse(error.mark.line + 1, describe(error, text));
    } catch (const MeteredText::Overrun&) {
        tree.refuse(builder.line(),
                    fmt::format("one scalar, or one entry in brackets, is past the limit of {} "
                                "bytes; use block style or strict JSON",
                                limits::yaml_lookahead_bytes));
    }
    if (tree.nodes.empty())
        tree.add(Kind::null, {}, {}, 0);
}

} // namespace allot
