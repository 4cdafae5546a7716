module "access" {
  source              = "../access"
  host                = local.host
  port                = local.port
  trust_own_authority = var.domain == null
}

resource "aws_secretsmanager_secret" "admin" {
  name_prefix = "${var.name}-admin-"
  description = "The password of Wadi's first administrator"
}

resource "aws_secretsmanager_secret_version" "admin" {
  secret_id     = aws_secretsmanager_secret.admin.id
  secret_string = module.access.admin_password
}
