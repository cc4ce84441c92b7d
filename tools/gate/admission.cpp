#include "tools/gate/admission.hpp"

#include "tools/net/sockets.hpp"

#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace allot::gate {
namespace {

auto question_about(const inet_diag_sockid& socket, std::uint16_t flags) {
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } question{
        {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = flags},
        {.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP, .id = socket}};
    return question;
}

/// The user who holds the other end of a connection, if that end is open on this machine.
std::optional<uid_t> local_user(const process::Descriptor& kernel, const sockaddr_in& ours,
                                const sockaddr_in& theirs) {
    const auto question = question_about({.idiag_sport = theirs.sin_port,
                                          .idiag_dport = ours.sin_port,
                                          .idiag_src = {theirs.sin_addr.s_addr},
                                          .idiag_dst = {ours.sin_addr.s_addr},
                                          .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
                                         NLM_F_REQUEST);
    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } answer{};
    // A socket that its owner has closed is reported as root's, so the state matters.
    if (write(kernel.get(), &question, sizeof question) < 0 ||
        read(kernel.get(), &answer, sizeof answer) != sizeof answer ||
        answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        answer.body.idiag_state != TCP_ESTABLISHED)
        return std::nullopt;
    return answer.body.idiag_uid;
}

} // namespace

Admission::Admission(AdmissionRules rules)
    : rules_(std::move(rules)),
      kernel_(process::checked(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
                               "cannot ask the kernel who owns a socket")) {}

/// A list of the sockets in no state is empty, and fails only for want of the module.
std::optional<std::string> Admission::lack_of_kernel() const {
    const auto question = question_about({}, NLM_F_REQUEST | NLM_F_DUMP);
    struct {
        nlmsghdr header;
        int error;
    } answer{};
    if (write(kernel_.get(), &question, sizeof question) > 0 &&
        read(kernel_.get(), &answer, sizeof answer) > 0 && answer.error == 0)
        return std::nullopt;
    return "the kernel lacks its module tcp_diag, without which allot cannot tell who connects";
}

std::optional<std::string> Admission::refusal(int connection, std::string_view greeting) {
    sockaddr_in ours{};
    sockaddr_in theirs{};
    socklen_t size = sizeof ours;
    if (getsockname(connection, reinterpret_cast<sockaddr*>(&ours), &size) < 0 ||
        getpeername(connection, reinterpret_cast<sockaddr*>(&theirs), &size) < 0)
        return "refused a connection that its peer has closed";
    // A greeting begins with the name of its kind of credential.
    if (rules_.munge && !greeting.starts_with("munge"))
        return fmt::format("refused a connection from {}, which has no credential of MUNGE",
                           net::text_of(theirs.sin_addr));
    if (const std::optional<uid_t> user = local_user(kernel_, ours, theirs)) {
        if (*user == geteuid() || rules_.munge)
            return std::nullopt;
        return fmt::format("refused a connection from uid {}", *user);
    }
    if (const auto lack = rules_.other_hosts ? std::nullopt : lack_of_kernel())
        return "refused a connection: " + *lack;
    if (!rules_.other_hosts)
        return "refused a connection that no user of this machine holds open";
    if (rules_.proofs && !rules_.proofs->accepts(greeting))
        return fmt::format("refused a connection from {}, which did not prove that it has {}",
                           net::text_of(theirs.sin_addr), secret::secret_variable);
    return std::nullopt;
}

} // namespace allot::gate
