plugin: google.cloud.gcp_compute
projects: [acme]
auth_kind: serviceaccount
