//! Which addresses a webhook may reach.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

/// IANA's special-purpose ranges that are not globally reachable, multicast, and Azure's host address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|network| network.parse().expect("a CIDR"))
        .collect()
});

const NAT64_PREFIX: u128 = 0x0064_ff9b << 64;

#[derive(Clone, Debug, Default)]
pub struct AddressRule {
    pub allowed: Vec<IpNet>,
}

impl AddressRule {
    /// Public addresses over HTTPS, and the allowed networks either way.
    pub fn permits(&self, address: IpAddr, https: bool) -> bool {
        let address = match address.to_canonical() {
            IpAddr::V6(six) if six.to_bits() >> 32 == NAT64_PREFIX => Ipv4Addr::from_bits(six.to_bits() as u32).into(),
            address => address,
        };
        let within = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        within(&self.allowed) || (https && !within(&NOT_PUBLIC))
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use proptest::prelude::*;

    use super::*;

    fn permits(rule: &AddressRule, address: &str, https: bool) -> bool {
        rule.permits(address.parse().unwrap(), https)
    }

    #[test]
    fn only_public_https_passes_by_default() {
        let rule = AddressRule::default();
        let inner = "127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 255.255.255.255
            :: ::1 ::127.0.0.1 fe80::1 fd00:ec2::254 ff02::1 2002:7f00:1:: 2001::1 64:ff9b:1::1";
        for address in inner.split_whitespace() {
            assert!(!permits(&rule, address, true), "{address}");
        }
        for address in ["200.160.2.3", "172.32.0.1", "2804:14d::1", "64:ff9b::200.160.2.3"] {
            assert!(permits(&rule, address, true) && !permits(&rule, address, false), "{address}");
        }
    }

    #[test]
    fn allowed_networks_pass_over_plain_http() {
        let rule = AddressRule { allowed: vec!["10.0.0.0/24".parse().unwrap()] };
        assert!(permits(&rule, "10.0.0.7", false));
        assert!(!permits(&rule, "10.0.1.7", true));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ipv4_inside_ipv6_is_judged_as_ipv4(bits: u32) {
            let (rule, four) = (AddressRule::default(), Ipv4Addr::from_bits(bits));
            for six in [four.to_ipv6_mapped(), Ipv6Addr::from_bits(NAT64_PREFIX << 32 | u128::from(bits))] {
                prop_assert_eq!(rule.permits(six.into(), true), rule.permits(four.into(), true));
            }
        }
    }
}
