# The shim's bundle is put in the bucket, and each task copies it next to a stock Node: there is no image to build.

data "aws_region" "current" {}

locals {
  dist        = coalesce(var.dist, "${path.module}/../../../dist")
  code_files  = fileset("${local.dist}/server", "*.mjs")
  code_digest = sha256(join("", [for file in local.code_files : filesha256("${local.dist}/server/${file}")]))

  shim_environment = {
    FUNCTION_URL            = "lambda://${aws_lambda_function.this["kafka"].arn}"
    LISTENER_URL            = "tcp://0.0.0.0:${local.port}"
    ADVERTISED_LISTENER_URL = "tcp://${local.host}:${local.port}"
    METRICS_URL             = "http://0.0.0.0:${local.status_port}"
    AUTHENTICATION          = "true"
  }

  shim_logs = {
    logDriver = "awslogs"
    options = {
      awslogs-group         = aws_cloudwatch_log_group.shim.name
      awslogs-region        = data.aws_region.current.region
      awslogs-stream-prefix = "wadi"
    }
  }
}

resource "aws_s3_object" "code" {
  for_each    = local.code_files
  bucket      = aws_s3_bucket.data.id
  key         = "code/${each.key}"
  source      = "${local.dist}/server/${each.key}"
  source_hash = filesha256("${local.dist}/server/${each.key}")
}

resource "aws_cloudwatch_log_group" "shim" {
  name              = "/ecs/${var.name}-shim"
  retention_in_days = var.log_retention_days
}

resource "aws_ecs_cluster" "this" {
  name = var.name
}

resource "aws_ecs_task_definition" "shim" {
  family                   = "${var.name}-shim"
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = var.shim_size.cpu
  memory                   = var.shim_size.memory
  task_role_arn            = aws_iam_role.this["shim"].arn
  execution_role_arn       = aws_iam_role.this["tasks"].arn

  runtime_platform {
    operating_system_family = "LINUX"
    cpu_architecture        = "ARM64"
  }

  volume {
    name = "code"
  }

  container_definitions = jsonencode([
    {
      name             = "fetch"
      image            = var.images.aws_cli
      essential        = false
      command          = ["s3", "cp", "--recursive", "--only-show-errors", "s3://${aws_s3_bucket.data.bucket}/code/", "/code"]
      mountPoints      = [{ sourceVolume = "code", containerPath = "/code" }]
      logConfiguration = local.shim_logs
    },
    {
      name                   = "shim"
      image                  = var.images.node
      essential              = true
      command                = ["node", "/code/index.mjs", "shim"]
      user                   = "1000:1000"
      readonlyRootFilesystem = true
      dependsOn              = [{ containerName = "fetch", condition = "SUCCESS" }]
      mountPoints            = [{ sourceVolume = "code", containerPath = "/code", readOnly = true }]
      portMappings           = [{ containerPort = local.port, hostPort = local.port, protocol = "tcp" }]
      environment            = [for name, value in merge(local.shim_environment, var.shim_environment) : { name = name, value = value }]
      # New code is a new revision, and so new tasks.
      dockerLabels     = { "wadi.code" = local.code_digest }
      stopTimeout      = 30
      logConfiguration = local.shim_logs
    },
  ])

  depends_on = [aws_s3_object.code]
}

resource "aws_ecs_service" "shim" {
  name                              = "shim"
  cluster                           = aws_ecs_cluster.this.id
  task_definition                   = aws_ecs_task_definition.shim.arn
  launch_type                       = "FARGATE"
  desired_count                     = var.shim_count
  health_check_grace_period_seconds = 60

  network_configuration {
    subnets          = local.subnet_ids
    security_groups  = [aws_security_group.shim.id]
    assign_public_ip = local.new_network ? true : var.network.assign_public_ip
  }

  load_balancer {
    target_group_arn = aws_lb_target_group.shim.arn
    container_name   = "shim"
    container_port   = local.port
  }

  depends_on = [aws_lb_listener.kafka, aws_route.internet, aws_iam_role_policy.shim, aws_iam_role_policy.logs]
}
