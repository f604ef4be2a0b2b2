//! The user at the other end of the socket, on the kernel's word.

use std::ffi::CString;

use nix::unistd::{Gid, Uid, User, geteuid, getgrouplist};

use super::{ANONYMOUS, Caller, Role};

/// Root, the server's own user, and the members of `group`.
#[derive(Clone, Copy)]
pub struct UnixAdmins {
    pub group: Option<Gid>,
}

impl UnixAdmins {
    /// Blocks, since users and groups may come from a directory service.
    pub(in crate::api) fn identify(self, uid: Uid, gid: Gid) -> Caller {
        let user = User::from_uid(uid).ok().flatten();
        let is_member = |group| group == gid || user.iter().any(|user| belongs(user, group));
        let is_admin = uid.is_root() || uid == geteuid() || self.group.is_some_and(is_member);
        // No token and no user can be named with a colon.
        let name = user.map(|user| user.name).filter(|name| name != ANONYMOUS);
        let name = name.unwrap_or_else(|| format!("uid:{uid}"));
        let role = if is_admin { Role::Admin } else { Role::User };
        Caller::new(name.into(), Some(uid.as_raw()), Some(role))
    }
}

fn belongs(user: &User, group: Gid) -> bool {
    let groups = CString::new(&*user.name).map(|name| getgrouplist(&name, user.gid));
    matches!(groups, Ok(Ok(groups)) if groups.contains(&group))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STRANGER: Uid = Uid::from_raw(3_999_999);
    const OTHERS: Gid = Gid::from_raw(3_999_998);

    fn role(admins: Option<Gid>, uid: Uid, gid: Gid) -> Role {
        UnixAdmins { group: admins }.identify(uid, gid).role.unwrap()
    }

    #[test]
    fn root_the_servers_user_and_the_group_are_admins() {
        assert_eq!(role(None, Uid::from_raw(0), OTHERS), Role::Admin);
        assert_eq!(role(None, geteuid(), OTHERS), Role::Admin);
        assert_eq!(role(Some(OTHERS), STRANGER, OTHERS), Role::Admin);
        assert_eq!(role(Some(Gid::from_raw(0)), STRANGER, OTHERS), Role::User);
        assert_eq!(role(None, STRANGER, OTHERS), Role::User);
    }

    #[test]
    fn a_member_counts_whatever_group_its_process_runs_in() {
        let member = User::from_name("daemon").unwrap().expect("every Linux has this user");
        assert_eq!(role(Some(member.gid), member.uid, OTHERS), Role::Admin);
        assert_eq!(role(Some(OTHERS), member.uid, member.gid), Role::User);
    }

    #[test]
    fn a_user_with_no_name_goes_by_number() {
        let caller = UnixAdmins { group: None }.identify(STRANGER, OTHERS);
        assert_eq!((&*caller.owner.name, caller.owner.uid), ("uid:3999999", Some(3_999_999)));
        assert!(caller.authenticated);
    }
}
